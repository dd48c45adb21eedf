<?xml version="1.0" encoding="UTF-8"?>
<!--
  The nodes' Fast DDS settings, unless the user has a profile. A node reads a copy, whose transports are on loopback
  unless discovery is "environment". In the copy for Fast DDS 3, heartbeatPeriod is spelt heartbeat_period.

  They listen on UDP alone. A process that was killed leaves its shared-memory ports behind, and a later one that
  takes such a port over can miss everything that is sent to it. Subscribers still get our topics by shared memory.
-->
<dds xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <profiles>
    <participant profile_name="sim_nodes" is_default_profile="true">
      <rtps>
        <defaultUnicastLocatorList><locator><udpv4/></locator></defaultUnicastLocatorList>
        <listenSocketBufferSize>4194304</listenSocketBufferSize>
        <builtin>
          <discovery_config>
            <leaseAnnouncement><sec>1</sec></leaseAnnouncement>
          </discovery_config>
        </builtin>
      </rtps>
    </participant>
    <!-- A lost message is only noticed at the next heartbeat, which by default is 3 s away. -->
    <publisher profile_name="sim_nodes_writer" is_default_profile="true">
      <times><heartbeatPeriod><sec>0</sec><nanosec>200000000</nanosec></heartbeatPeriod></times>
      <historyMemoryPolicy>PREALLOCATED_WITH_REALLOC</historyMemoryPolicy>
    </publisher>
  </profiles>
</dds>
