int64 id
string type
