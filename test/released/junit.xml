<?xml version='1.0' encoding='utf-8'?>
<testsuites tests="3" failures="0" errors="1" skipped="0" time="0.111" name="sim_nodes">
  <testsuite tests="3" failures="0" errors="1" skipped="0" time="0.111" name="van.yaml">
    <testcase classname="van" name="van_0" time="0.103">
      <properties>
        <property name="driver" value="builtin" />
        <property name="sim_time" value="3.85" />
        <property name="SPEED" value="2" />
      </properties>
    </testcase>
    <testcase classname="van" name="van_1" time="0.008">
      <properties>
        <property name="driver" value="builtin" />
        <property name="sim_time" value="2.2" />
        <property name="SPEED" value="8" />
      </properties>
    </testcase>
    <testcase classname="van" name="van_2" time="0.000">
      <properties>
        <property name="driver" value="none" />
        <property name="sim_time" value="0.0" />
      </properties>
      <error type="error" message="van.yaml:7: ParameterDeclaration: value: 'fast' is not a number" />
    </testcase>
  </testsuite>
</testsuites>
