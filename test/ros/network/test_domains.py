import socket

import pytest

from sim_nodes.cli.main import main
from sim_nodes.core.errors import InvalidSettingError, MissingDependencyError
from sim_nodes.ros.network import domains
from sim_nodes.ros.network.domains import free_domain, release_domain
from sim_nodes.simulation.network_settings import NetworkSettings


def test_a_range_gives_each_free_domain_once_and_then_says_that_it_is_used_up():
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as participant:
        participant.bind(("127.0.0.1", 7400 + 250 * 11 + 10))  # The first participant of domain 11 has this port.
        assert [free_domain("10-12"), free_domain(range(10, 13))] == [10, 12]
        with pytest.raises(MissingDependencyError, match="every DDS domain from 10 to 12 is in use"):
            free_domain("10-12")
    release_domain(10)
    assert free_domain("10") == 10


def test_a_long_suite_leaves_most_domains_to_other_processes(monkeypatch):
    monkeypatch.setattr(domains, "_TIME_TO_JOIN", 0.0)
    monkeypatch.setattr(domains, "_reservations", {})
    taken = {free_domain("150-199") for _ in range(100)}
    for domain in taken:
        release_domain(domain)
    assert len(taken) == 16


@pytest.mark.parametrize("text", ["", "30-20", "0-233", "-1", "a-b", "1,2", "1-2-3"])
def test_a_bad_range_is_refused(text):
    with pytest.raises(InvalidSettingError, match=r"domains: got .* expected FIRST-LAST"):
        NetworkSettings(domains=text)


def test_up_takes_no_free_domain_and_refuses_a_range(capsys):
    assert main(["up", "domains:=30-39"]) == 2
    assert "set ROS_DOMAIN_ID" in capsys.readouterr().err
