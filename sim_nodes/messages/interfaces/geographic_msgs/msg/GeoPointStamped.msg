std_msgs/Header header
geographic_msgs/GeoPoint position
