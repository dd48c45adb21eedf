"""A ring road of three lanes, which benchmarks use too."""

import math

LANES = 3
WIDTH = 3.5
SPEED_LIMIT = 33.3


def write_ring(folder, length):
    """Write it as OpenDRIVE, with a reference line of this length, and return the path."""
    lanes = "".join(
        f'<lane id="{-n}" type="driving"><link><predecessor id="{-n}"/><successor id="{-n}"/></link>'
        f'<width sOffset="0" a="{WIDTH}" b="0" c="0" d="0"/><roadMark sOffset="0" type="broken"/></lane>'
        for n in range(1, LANES + 1)
    )
    path = folder / f"ring_{length}.xodr"
    path.write_text(f"""<OpenDRIVE>
  <header revMajor="1" revMinor="8"><geoReference>+proj=tmerc +lat_0=47 +lon_0=8 +datum=WGS84</geoReference></header>
  <road id="1" length="{length}" junction="-1">
    <link>
      <predecessor elementType="road" elementId="1" contactPoint="end"/>
      <successor elementType="road" elementId="1" contactPoint="start"/>
    </link>
    <type s="0" type="motorway"><speed max="{SPEED_LIMIT}" unit="m/s"/></type>
    <planView>
      <geometry s="0" x="0" y="0" hdg="0" length="{length}"><arc curvature="{math.tau / length!r}"/></geometry>
    </planView>
    <lanes><laneSection s="0"><center><lane id="0"/></center><right>{lanes}</right></laneSection></lanes>
  </road>
</OpenDRIVE>
""")
    return path
