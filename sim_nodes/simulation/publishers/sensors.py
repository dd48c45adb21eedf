"""What the optional sensors publish. No message is made while nobody listens."""

from collections.abc import Iterable, Mapping, Sequence

from sim_nodes.core.plugins import Plugins, blaming
from sim_nodes.geometry.rotations import from_euler
from sim_nodes.messages import fields, topics, views
from sim_nodes.messages.cdr import from_fields, has_header, serialise
from sim_nodes.messages.topics import Topic
from sim_nodes.sensors.plugin import Sensor
from sim_nodes.sensors.scheduler import Sample
from sim_nodes.simulation.publishers.outlets import Outlets, Output


class SensorPublisher:
    def __init__(self, outlets: Outlets, sensors: Sequence[Sensor]) -> None:
        self._outputs: dict[tuple[str, str], list[tuple[Topic, Output]]] = {}
        for name in dict.fromkeys(sensor.name for sensor in sensors):
            devices = [sensor for sensor in sensors if sensor.name == name]
            outlets.output(topics.TF_STATIC).publish(_static_transforms, devices)
        for sensor in sensors:
            with blaming(sensor):
                own = sensor.topics_in(outlets.settings.run.profile)
                sensor.prepare()
            outputs = [(topic, outlets.output(topic.of_device(sensor.device))) for topic in own]
            self._outputs[sensor.name, sensor.device] = outputs

    def __call__(self, samples: Iterable[Sample]) -> None:
        for sample in samples:
            for topic, output in self._outputs[sample.sensor.name, sample.sensor.device]:
                output.publish(_message, sample, topic)


def all_topics() -> list[Topic]:
    """Return every topic and service of our own nodes, each with its node."""
    found = list(topics.ALL)
    for name, sensor in Plugins().of(Sensor).items():
        transforms = topics.TF_STATIC._replace(help="`base_link` to the sensor's frames")
        found += [topic._replace(node=name) for topic in (*sensor.topics, transforms)]
    return found


def _message(sample: Sample, topic: Topic) -> bytes | None:
    sensor = sample.sensor
    with blaming(sensor):
        message = sensor.message(topic.name, sample.reading)
        if message is None or isinstance(message, bytes):
            return message
        if not isinstance(message, Mapping):
            raise TypeError(f"`message` returned a {type(message).__name__}; expected a dictionary of its fields")
        if has_header(topic.type):
            message = {"header": fields.header(sample.time, sensor.frame_id), **message}
        return serialise(from_fields(topic.type, message))


def _static_transforms(sensors: Iterable[Sensor]) -> bytes:
    links = [link for sensor in sensors for link in sensor.links()]
    return views.transforms(
        [fields.transform(0, parent, child, (*pose[:3], *from_euler(*pose[3:]))) for parent, child, pose in links]
    )
