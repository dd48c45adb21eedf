uint16 UNKNOWN=0
uint16 UNSET=1
uint16 SET=2
uint16 ARRIVED=3
uint16 CHANGING=4

builtin_interfaces/Time stamp
uint16 state
