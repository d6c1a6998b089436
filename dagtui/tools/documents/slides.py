"""What is particular to PowerPoint files."""

from dagtui.tools.documents.markup import OFF, add, mark, namespace_of, slide_label
from dagtui.tools.documents.package import Package


def spell_out_slides(package: Package) -> list[str]:
    """Begin each slide with its number, and mark superscripts and subscripts."""
    links = package.parse("ppt/_rels/presentation.xml.rels")
    targets = {link.get("Id"): link.get("Target").rpartition("/")[2] for link in links}
    for number, entry in enumerate(package.parse("ppt/presentation.xml").iterfind("{*}sldIdLst/*"), 1):
        link = next(value for name, value in entry.items() if name.endswith("}id"))
        with package.editing(f"ppt/slides/{targets[link]}") as slide:
            for run in slide.iterfind(".//{*}rPr[@baseline]/.."):
                if height := float(run.find("{*}rPr").get("baseline").rstrip("%")):
                    mark(run.findall("{*}t"), "super" if height > 0 else "sub")
            shapes = slide.find(".//{*}spTree")
            label = add(shapes, "sp", "txBody")
            drawing = namespace_of(label).replace("presentationml", "drawingml")
            add(label, "p", "r", "t", namespace=drawing).text = slide_label(number, slide.get("show") in OFF)
            shapes.insert(0, label.getparent())
    return []
