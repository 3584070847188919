"""A source tree with a one-joint arm in Xacro, spread over two packages whose folders have other names."""

ROBOT = '<robot name="cell" xmlns:xacro="http://www.ros.org/wiki/xacro">{}</robot>'
_CELL = """
<xacro:arg name="model" default="unset"/><xacro:arg name="prefix" default=""/>
<xacro:arg name="tool" default="false"/>
<xacro:include filename="$(find bench_arm)/urdf/arm.xacro"/>
<xacro:arm prefix="$(arg prefix)" file="$(find bench_arm)/config/$(arg model).yaml"/>
<xacro:if value="${'$(arg tool)' == 'true'}">
  <link name="tool"/>
  <joint name="mount" type="fixed"><parent link="$(arg prefix)arm"/><child link="tool"/></joint>
</xacro:if>
<gazebo><parameters>$(find cell_simulation)/controllers.yaml</parameters></gazebo>
"""
_ARM = """
<xacro:macro name="arm" params="prefix file">
  <xacro:property name="size" value="${xacro.load_yaml(file)}"/>
  <link name="${prefix}base"/>
  <link name="${prefix}arm">
    <collision><geometry><mesh filename="file://$(find bench_arm)/meshes/part.stl"/></geometry></collision>
  </link>
  <joint name="${prefix}j1" type="revolute">
    <parent link="${prefix}base"/><child link="${prefix}arm"/><origin xyz="0 0 ${2 * size.half}"/>
    <limit lower="${-size.range}" upper="${size.range}" velocity="1" effort="1"/>
  </joint>
</xacro:macro>
"""
_SRDF = """
<xacro:arg name="group" default="arm"/>
<group name="$(arg group)"><joint name="$(arg prefix)j1"/></group>
"""
_CORNERS = ("0 0 0", "0.1 0 0", "0 0.1 0", "0 0 0.1")


def write_workspace(root):
    """Returns the main file. `cell.srdf` beside it is Xacro too."""
    faces = ("".join(f"vertex {_CORNERS[int(i)]}\n" for i in face) for face in ("021", "013", "032", "123"))
    facets = "".join(f"facet normal 0 0 0\nouter loop\n{face}endloop\nendfacet\n" for face in faces)
    for name, text in {
        "site/package.xml": "<package><name>cell_description</name></package>",
        "site/urdf/cell.urdf.xacro": ROBOT.format(_CELL),
        "site/urdf/cell.srdf": ROBOT.format(_SRDF),
        "vendor/model/package.xml": "<package><name>bench_arm</name></package>",
        "vendor/model/urdf/arm.xacro": ROBOT.format(_ARM),
        "vendor/model/config/long.yaml": "half: 0.4\nrange: !degrees 90\n",
        "vendor/model/meshes/part.stl": f"solid part\n{facets}endsolid part\n",
    }.items():
        (root / "src" / name).parent.mkdir(parents=True, exist_ok=True)
        (root / "src" / name).write_text(text)
    return root / "src/site/urdf/cell.urdf.xacro"
