unique_identifier_msgs/UUID uuid
Module module
bool success
