# sim-nodes up config:=config/example.yaml
# docs/reference/settings.md lists every setting.
/**:
  ros__parameters:
    config_version: 1
    model: DELAY_STEER_ACC_GEARED
    traffic: 8
    wheel_base: 2.79

driver:
  ros__parameters:
    max_speed: 8.0

imu_filter:
  ros__parameters:
    update_rate: 200.0
