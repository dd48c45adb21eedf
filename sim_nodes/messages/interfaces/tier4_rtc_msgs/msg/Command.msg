uint8 DEACTIVATE=0
uint8 ACTIVATE=1
uint8 type
