string name
Resource world_resource
string description
string[] tags
