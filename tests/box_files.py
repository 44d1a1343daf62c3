"""One box, in every format and layout."""

import json

from PIL import Image

BOX = [40, 20, 80, 50]
ROW = "1 0.3 0.35 0.2 0.3"


def write(root, files):
    """Text, or for `None` an image of 200x100."""
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if text is None:
            Image.new("RGB", (200, 100), "grey").save(root / name)
        else:
            (root / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return root


def coco(name="a.png", size=(200, 100), **changes):
    image = {"id": 0, "file_name": name, "width": size[0], "height": size[1]}
    box = {"id": 0, "image_id": 0, "category_id": 1, "bbox": [40, 20, 40, 30], **changes}
    categories = [{"id": 0, "name": "signs"}, {"id": 1, "name": "stop", "supercategory": "signs"}]
    return json.dumps({"images": [image], "annotations": [box], "categories": categories})


def voc(more=""):
    edges = "<xmin>41</xmin><ymin>21.0</ymin><xmax>80</xmax><ymax>50</ymax>"
    sign = f"<object><name> stop </name>{more}<bndbox>{edges}</bndbox></object>"
    return f'\n<?xml version="1.0"?><annotation><filename>old.jpg</filename>{sign}</annotation>'


def labelme(*shapes, name="a.png"):
    """Each shape is its type, its points and perhaps more fields."""
    shapes = shapes or [("rectangle", [[80, 20], [40, 50]])]
    drawn = [
        {"label": "stop", "shape_type": kind, "points": points, **dict(*more)}
        for kind, points, *more in shapes
    ]
    return json.dumps({"shapes": drawn, "imagePath": name, "imageWidth": 200, "imageHeight": 100})


def cvat(shape='<box label="stop" xtl="40" ytl="20" xbr="80" ybr="50"/>', images=('name="a.png"',)):
    listed = "".join(f'<image {x} width="200" height="100">{shape}</image>' for x in images)
    return f"<annotations><version>1.1</version>{listed}</annotations>"


def yolo(row):
    description = "train: ../train/images\nnames: [no, stop]"
    return {"data.yaml": description, "train/images/a.png": None, "train/labels/a.txt": row}


_TT100K = {
    "category": "stop",
    "bbox": dict(zip(("xmin", "ymin", "xmax", "ymax"), BOX, strict=True)),
}
LAYOUTS = {
    "gtsdb": {"gt.txt": "#Img;left\r\n00001.ppm;40;20;79;49;14 \r\n\r\n" * 2, "00001.png": None},
    "gtsdb in a subfolder": {
        "Full/GT.TXT": "00001.ppm,,40.0,20,79,49,14.0",
        "Full/00001.JPG": None,
    },
    "tt100k": {
        "annotations.json": json.dumps(
            {
                "types": ["stop", "ph4.5"],
                "imgs": {
                    "7": {"path": "train/7.jpg", "objects": [_TT100K]},
                    "8": {"path": "other/8.jpg"},
                },
            }
        ),
        "train/7.jpg": None,
    },
    "coco from roboflow": {"train/_annotations.coco.json": coco(), "train/a.png": None},
    "coco's own": {"annotations/instances_train2017.json": coco(), "train2017/a.png": None},
    "coco with foreign paths": {"result.json": coco("C:\\me\\A.PNG"), "images/a.png": None},
    "coco of larger images": {
        "x.json": coco(size=(400, 200), bbox=[80, 40, 80, 60]),
        "a.png": None,
    },
    "voc": {"annotations/a.xml": voc(), "images/a.png": None},
    "voc with lists": {
        "VOC/Annotations/a.xml": voc(),
        "VOC/Annotations/b.xml": voc(),
        "VOC/JPEGImages/a.jpg": None,
        "VOC/JPEGImages/b.jpg": None,
        "VOC/ImageSets/Main/train.txt": "a\n",
        "VOC/ImageSets/Main/val.txt": "b\n",
    },
    "voc with one folder of images": {
        "labels/train/a.xml": voc(),
        "labels/val/b.xml": voc(),
        "images/a.jpg": None,
        "images/b.jpg": None,
    },
    "yolo": yolo(ROW),
    "yolo, untidy": yolo("\ufeff\r\n1  0.3\t0.35 0.2 0.3 \r\n\r\n"),
    "yolo from an old mac": yolo(ROW) | {"data.yaml": "train: train/images\rnames: [no, stop]"},
    "yolo with a confidence": yolo(f"{ROW} 0.87"),
    "yolo with decimal commas": yolo(ROW.replace(".", ",")),
    "yolo with commas": yolo(ROW.replace(" ", ",")),
    "yolo polygon": yolo("1 0.2 0.2 0.4 0.3 0.3 0.5"),
    "yolo from darknet": {"classes.txt": "no\nstop\n", "a.txt": ROW, "a.png": None},
    "yolo with a list in each folder": {
        "test/classes.txt": "stop\nno",
        "test/b.png": None,
        "train/classes.txt": "no\nstop",
        "train/a.txt": ROW,
        "train/a.png": None,
    },
    "yolo with darknet's lists": {
        "signs.names": "no\nstop",
        "train.txt": "data/JPEGImages/a.png",
        "test.txt": "data/JPEGImages/b.png",
        "JPEGImages/a.png": None,
        "JPEGImages/b.png": None,
        "labels/a.txt": ROW,
    },
    "voc of two years": {
        "2007/Annotations/a.xml": voc(),
        "2007/JPEGImages/a.jpg": None,
        "2007/ImageSets/Main/trainval.txt": "day/a",
        "2012/ImageSets/Main/trainval.txt": "",
    },
    "coco named for its folder": {"train_annotations.json": coco(), "train/images/a.png": None},
    "labelme": {"day/a.json": labelme(), "day/a.png": None},
    "labelme, apart": {"ann/a.json": labelme(name="..\\img\\a.png"), "img/a.png": None},
    "cvat": {"annotations.xml": cvat(), "images/a.png": None},
    "table": {
        "train/_annotations.csv": "filename,width,height,class,xmin,ymin,xmax,ymax\n"
        "a.png,400,200,stop,80,40,160,100",
        "train/a.png": None,
    },
    "table with the box's size": {
        "x.csv": "filename,x_from,y_from,width,height,sign_class\na.png,40,20,40,30,stop",
        "frames/a.png": None,
    },
    "table with corners and the box's size": {
        "x.csv": "image;label;x1;y1;x2;y2;width;height\na.png;stop;40;20;80,0;50;40;30",
        "a.png": None,
    },
    "table in shares": {"x.csv": "file,class,cx,cy,w,h\na.png,stop,.3,.35,.2,.3", "a.png": None},
    "coco apart from JPEGImages": {"annot-json/train.json": coco(), "JPEGImages/a.png": None},
    "coco with images anywhere": {"x/y/train.json": coco(), "z/scenes/a.png": None},
    "gtsdb apart from its images": {"gt.txt": "00001.ppm;40;20;79;49;14", "img/00001.png": None},
    "yolo in folders of other names": {
        "classes.txt": "no\nstop",
        "train_img/a.png": None,
        "train_labels/a.txt": ROW,
        "test_img/a.png": None,
    },
    "yolo with a foreign root": {
        "signs.yml": "path: /elsewhere\ntrain: images/train\nnames:\n  0: no\n  1: stop",
        "images/train/a.png": None,
        "labels/train/a.txt": ROW,
    },
}
