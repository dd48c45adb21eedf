int8 OK=0
int8 WARN=1
int8 ERROR=2
int8 STALE=3
int8 level
string name
