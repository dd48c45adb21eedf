unique_identifier_msgs/UUID uuid
Module module
Command command
