uint16 UNKNOWN=0
uint16 UNINITIALIZED=1
uint16 INITIALIZING=2
uint16 INITIALIZED=3

builtin_interfaces/Time stamp
uint16 state
