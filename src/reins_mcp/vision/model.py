"""Object detection with a Hugging Face model. Only this module needs the `vision` extra."""

import functools
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from reins_mcp.errors import CapabilityUnavailableError
from reins_mcp.messages.detections import Detection
from reins_mcp.vision.frames import decode_picture

_MOST_THREADS = 4
_RESNET_DEPTHS = {"resnet50": [3, 4, 6, 3], "resnet101": [3, 4, 23, 3]}


def load(name: str, device: str) -> list[str]:
    """Load a model, downloading it the first time, and give the labels that it knows."""
    _, model = _loaded(name, device)
    return sorted(set(model.config.id2label.values()) - {"N/A"})


def detect(name: str, device: str, message: Mapping[str, Any], topic: str, least: float) -> list[Detection]:
    """Run the model `name` on an image message. Return the detections that score above `least`, in pixels."""
    import torch

    processor, model = _loaded(name, device)
    picture = decode_picture(message, topic).convert("RGB")
    with torch.inference_mode():
        outputs = model(**processor(images=picture, return_tensors="pt").to(device))
    sizes = [(picture.height, picture.width)]
    (found,) = processor.post_process_object_detection(outputs, threshold=least, target_sizes=sizes)
    labels = [model.config.id2label[number] for number in found["labels"].tolist()]
    return [
        Detection(label, score, tuple(box))
        for label, score, box in zip(labels, found["scores"].tolist(), found["boxes"].tolist(), strict=True)
        if label != "N/A"
    ]


@functools.cache
def _loaded(name: str, device: str) -> tuple[Any, Any]:
    try:
        return _load(os.fspath(Path(name).expanduser()) if name.startswith("~") else name, device)
    # transformers and the hub raise many kinds, and each means the same to the caller.
    except Exception as error:
        raise CapabilityUnavailableError(
            f"The model {name} could not be loaded: {' '.join(str(error).split()):.500}",
            "Ask the person to check vision.model and vision.device. The first use of a model needs "
            "huggingface.co; without a network, set vision.model to a folder that holds it.",
            capability="object_detection",
        ) from None


def _load(name: str, device: str) -> tuple[Any, Any]:
    import torch
    import transformers

    # One core stays free for the server and the robot.
    torch.set_num_threads(max(1, min(_MOST_THREADS, (os.cpu_count() or 1) - 1)))
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
    renames = None
    backbone = getattr(getattr(config, "backbone_config", None), "backbone", None)
    if backbone in _RESNET_DEPTHS and config.model_type == "detr" and not config.dilation:
        # The checkpoint asks for timm's ResNet, which needs torchvision. transformers has the same network.
        depths, renames = _RESNET_DEPTHS[backbone], _timm_to_transformers()
        config.backbone_config = transformers.ResNetConfig(depths=depths, out_indices=[1, 2, 3, 4])
    model, report = transformers.AutoModelForObjectDetection.from_pretrained(
        name, config=config, key_mapping=renames, output_loading_info=True, trust_remote_code=False
    )
    # transformers would fill these in at random, and the model would then see nothing, without complaint.
    if missing := sorted(report["missing_keys"]):
        raise ValueError(f"it lacks {len(missing)} of a detector's weights, such as {missing[0]}.")
    processor = transformers.AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
    return processor, model.to(device).eval()


def _timm_to_transformers() -> dict[str, str]:
    """A ResNet's weights, as patterns of timm's names and what transformers calls them."""
    renames = {
        r"\.model\.conv1\.": ".model.embedder.embedder.convolution.",
        r"\.model\.bn1\.": ".model.embedder.embedder.normalization.",
        r"\.downsample\.0\.": ".shortcut.convolution.",
        r"\.downsample\.1\.": ".shortcut.normalization.",
    }
    renames |= {rf"\.model\.layer{n + 1}\.": f".model.encoder.stages.{n}.layers." for n in range(4)}
    renames |= {rf"\.conv{n + 1}\.": f".layer.{n}.convolution." for n in range(3)}
    return renames | {rf"\.bn{n + 1}\.": f".layer.{n}.normalization." for n in range(3)}
