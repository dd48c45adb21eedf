# This is the layout before autoware_msgs 1.8.0.
int64 traffic_light_group_id
TrafficLightElement[] elements
