"""Who hears the simulator, with real DDS on two hosts that have both sourced ROS."""

import shlex
import subprocess
import sys
import time

import pytest
from support.command import COMMAND, eventually
from support.hosts import PARTICIPANT, Participant, two_hosts

NODE = [sys.executable, "-m", "sim_nodes.cli.node"]
LEAK_TIME = 1.5  # Our nodes announce themselves every second.

# It selects its interface as Autoware's recommended file does.
ON_LO = """<?xml version="1.0" encoding="UTF-8" ?>
<CycloneDDS xmlns="https://cdds.io/config"><Domain Id="any">
  <General>
    <Interfaces><NetworkInterface autodetermine="false" name="lo" priority="default" multicast="default"/></Interfaces>
    <AllowMulticast>default</AllowMulticast>
    <MaxMessageSize>65500B</MaxMessageSize>
  </General>
  <Discovery><ParticipantIndex>none</ParticipantIndex></Discovery>
</Domain></CycloneDDS>"""


def cyclone_with_peer(address):
    peers = f'<Peers><Peer address="{address}"/></Peers><ParticipantIndex>auto</ParticipantIndex>'
    return f"<Discovery>{peers}<SPDPInterval>200ms</SPDPInterval></Discovery>"


def profile_with_peer(folder, address, name="profile.xml", more=""):
    (folder / name).write_text(f"""<dds xmlns="http://www.eprosima.com"><profiles>
      <transport_descriptors><transport_descriptor>
        <transport_id>wide</transport_id><type>UDPv4</type><maxInitialPeersRange>100</maxInitialPeersRange>
      </transport_descriptor></transport_descriptors>
      <participant profile_name="wide" is_default_profile="true"><rtps>{more}
        <userTransports><transport_id>wide</transport_id></userTransports>
        <builtin>
          <discovery_config><leaseAnnouncement><sec>1</sec></leaseAnnouncement></discovery_config>
          <initialPeersList><locator><udpv4><address>{address}</address></udpv4></locator></initialPeersList>
        </builtin>
      </rtps></participant></profiles></dds>""")
    return folder / name


@pytest.fixture
def hosts():
    with two_hosts() as pair:
        yield pair


def car_on(there, here, folder):
    """Return a node of the other host that does all it can to find ours."""
    profile = profile_with_peer(folder, here.address, "car.xml")
    return there.participant("ros", "car", ROS_STATIC_PEERS=here.address, FASTRTPS_DEFAULT_PROFILES_FILE=profile)


def heard_by(car, *control):
    """Return what else the car hears, once it has heard the plain nodes that show that it can."""
    eventually(lambda: car.topics() >= set(control))
    time.sleep(LEAK_TIME)
    return car.topics() - {"car", "rosout", "parameter_events", *control}


def test_the_other_host_hears_a_plain_node_but_not_us_and_stacks_on_this_host_find_us(hosts, tmp_path):
    here, there = hosts
    car = car_on(there, here, tmp_path)
    stacks = [here.participant("ros", "early"), here.participant("cyclone", "early_cyclone")]
    profile_with_peer(tmp_path, there.address, "DEFAULT_FASTRTPS_PROFILES.xml")
    here.start(
        *COMMAND,
        "up",
        "step:=0.05",
        folder=tmp_path,
        ROS_LOCALHOST_ONLY=0,
        ROS_STATIC_PEERS=there.address,
        ROS_DISCOVERY_SERVER=there.address,
        FASTRTPS_DEFAULT_PROFILES_FILE=profile_with_peer(tmp_path, there.address),
    )
    eventually(stacks[0].has_clock, 60)
    stacks.append(here.participant("ros", "late"))
    stacks.append(here.participant("cyclone", "late_cyclone", CYCLONEDDS_URI=ON_LO.partition("\n")[2]))
    for stack in stacks:
        eventually(stack.has_clock)
    assert heard_by(car, "early", "late") <= {"early_cyclone"}


def test_with_the_setting_the_other_host_hears_us(hosts):
    here, there = hosts
    car = there.participant("ros", "car")
    here.start(*COMMAND, "up", "discovery:=environment", "step:=0.05")
    eventually(car.has_clock, 60)


def test_we_start_beside_40_participants_and_a_stack_after_them_finds_us(hosts):
    here, _ = hosts
    here.participant("crowd", "40", ROS_AUTOMATIC_DISCOVERY_RANGE="OFF")
    stack = here.participant("ros", "stack", ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST")
    here.start(*COMMAND, "up", "step:=0.05")
    eventually(stack.has_clock, 60)
    eventually(here.participant("ros", "late", ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST").has_clock)


def test_a_node_alone_obeys_only_the_parameter_that_is_its_own(hosts, tmp_path):
    here, there = hosts
    car = car_on(there, here, tmp_path)
    file = tmp_path / "parameters.yaml"
    file.write_text("/open: {ros__parameters: {discovery: environment}}")
    for name in ("open", "closed"):
        topics = "-p", "input_topic:=raw", "-p", f"output_topic:={name}"
        words = "imu_filter", "--ros-args", "-r", f"__node:={name}", "--params-file", file, *topics
        here.start(*NODE, *words, ROS_AUTOMATIC_DISCOVERY_RANGE="SYSTEM_DEFAULT")
    local = here.participant("ros", "plain")
    eventually(lambda: "closed" in local.topics(), 60)
    assert heard_by(car, "open", "plain") == set()


def test_probes_and_programs_after_env_stay_here(hosts, tmp_path):
    here, there = hosts
    car = car_on(there, here, tmp_path)
    here.participant("probe", "probe", ROS_STATIC_PEERS=there.address)
    script = f'eval "$({shlex.join(COMMAND)} env)"; exec {shlex.join([sys.executable, str(PARTICIPANT)])} ros script'
    program = Participant(here.start("sh", "-c", script, ROS_STATIC_PEERS=there.address))
    here.participant("late probe", "late_probe")
    eventually(lambda: program.topics() >= {"probe", "late_probe", "users_own"})
    assert heard_by(car, "users_own") == set()


def test_a_profile_that_fast_dds_rejects_ends_the_node(hosts, tmp_path):
    profile = profile_with_peer(tmp_path, "127.0.0.1", more="<unknown>1</unknown>")
    words = "imu_filter", "--ros-args", "-p", "input_topic:=raw"
    node = hosts[0].start(*NODE, *words, stderr=subprocess.STDOUT, FASTRTPS_DEFAULT_PROFILES_FILE=profile)
    assert node.wait(60) == 2
    assert "Fast DDS did not accept its profile" in node.stdout.read()


@pytest.mark.parametrize("config", ["none", "on lo", "with a peer"])
def test_on_cyclone_a_stack_with_the_same_configuration_finds_us_and_the_other_host_does_not(hosts, tmp_path, config):
    here, there = hosts
    (tmp_path / "cyclonedds.xml").write_text(ON_LO)
    uri = {
        "none": "<Discovery><ParticipantIndex>auto</ParticipantIndex></Discovery>",  # Jazzy's rmw adds this.
        "on lo": f"file://{tmp_path}/cyclonedds.xml",
        "with a peer": cyclone_with_peer(there.address),
    }[config]
    ours = here.participant("ours on cyclone", "clock", CYCLONEDDS_URI=uri)
    car = there.participant("cyclone", "car", CYCLONEDDS_URI=cyclone_with_peer(here.address))
    stack = here.participant("cyclone", "stack", CYCLONEDDS_URI=uri)
    here.participant("cyclone", "plain")
    eventually(lambda: "stack" in ours.topics() and stack.has_clock())
    assert heard_by(car, "plain") <= {"stack"}
    assert "car" not in ours.topics()
