"""Geometry with CARLA's numbers and file formats. The names in `__all__` are public; see docs/reference/python.md.

`vectors`, `rotations`, `boxes` and `grid` are private, and serve the kernels.
"""

from sim_nodes.geometry.bounding_box import BoundingBox, OrientedBox
from sim_nodes.geometry.images import (
    ColorConverter,
    convert_in_place,
    decode_depth,
    decode_instance_id,
    decode_instance_tag,
    decode_normal,
    encode_depth,
    encode_flow_image,
    encode_flow_pixel,
    encode_instance,
    encode_normal,
)
from sim_nodes.geometry.maths import (
    Vector3DInt,
    clamp,
    distance,
    distance_2d,
    distance_arc_to_point,
    distance_segment_to_point,
    dot_2d,
    generate_range,
    length,
    length_2d,
    lerp,
    make_unit_vector,
    rotate_point_on_origin_2d,
    vector_angle,
)
from sim_nodes.geometry.mesh import Material, Mesh, RenderBuffers, Simplification
from sim_nodes.geometry.point_cloud import LidarDetection, SemanticLidarDetection, dump, save_to_disk
from sim_nodes.geometry.rtrees import PointCloudRtree, PointElement, SegmentCloudRtree, SegmentElement
from sim_nodes.geometry.tags import SemanticTag
from sim_nodes.geometry.transforms import (
    Quaternion,
    Rotation,
    Transform,
    mirror_angular_velocity,
    mirror_vector,
    rotations_equal,
    transforms_equal,
)

__all__ = [
    "BoundingBox",
    "ColorConverter",
    "LidarDetection",
    "Material",
    "Mesh",
    "OrientedBox",
    "PointCloudRtree",
    "PointElement",
    "Quaternion",
    "RenderBuffers",
    "Rotation",
    "SegmentCloudRtree",
    "SegmentElement",
    "SemanticLidarDetection",
    "SemanticTag",
    "Simplification",
    "Transform",
    "Vector3DInt",
    "clamp",
    "convert_in_place",
    "decode_depth",
    "decode_instance_id",
    "decode_instance_tag",
    "decode_normal",
    "distance",
    "distance_2d",
    "distance_arc_to_point",
    "distance_segment_to_point",
    "dot_2d",
    "dump",
    "encode_depth",
    "encode_flow_image",
    "encode_flow_pixel",
    "encode_instance",
    "encode_normal",
    "generate_range",
    "length",
    "length_2d",
    "lerp",
    "make_unit_vector",
    "mirror_angular_velocity",
    "mirror_vector",
    "rotate_point_on_origin_2d",
    "rotations_equal",
    "save_to_disk",
    "transforms_equal",
    "vector_angle",
]
