"""A stand-in for the Hugging Face hub, and a tiny checkpoint of random weights for it to serve."""

import hashlib
import json
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from fact_dagster_tests.stand_ins.server import Reply, StandIn

COMMIT = "c0ffee" * 6 + "0000"
SIZE = 8
CONFIG = {
    "model_type": "deberta-v2",
    "hidden_size": SIZE,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "hidden_act": "gelu",
    "pooler_hidden_act": "gelu",
    "layer_norm_eps": 1e-7,
    "relative_attention": True,
    "share_att_key": True,
    "position_biased_input": False,
    "norm_rel_ebd": "layer_norm",
    "pos_att_type": "p2c|c2p",
    "position_buckets": 16,
    "max_position_embeddings": 512,
    "type_vocab_size": 0,
    "id2label": {"0": "CONTRADICTION", "1": "NEUTRAL", "2": "ENTAILMENT"},
}


def tiny_checkpoint(folder, always="ENTAILMENT", dtype=np.float16, **settings):
    """It gives one class whatever it reads."""
    folder, config = Path(folder), CONFIG | settings
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config))
    tokenizer = Tokenizer(models.WordLevel({"[UNK]": 0, "[CLS]": 1, "[SEP]": 2}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    tokenizer.save(str(folder / "tokenizer.json"))

    layer, random = "deberta.encoder.layer.0", np.random.default_rng(0)
    dense = [f"{layer}.attention.self.{part}_proj" for part in ("query", "key", "value")]
    dense += [f"{layer}.{part}.dense" for part in ("attention.output", "intermediate", "output")]
    norms = [
        "deberta.embeddings",
        "deberta.encoder",
        f"{layer}.attention.output",
        f"{layer}.output",
    ]
    shapes = {
        "deberta.embeddings.word_embeddings.weight": (3, SIZE),
        "deberta.encoder.rel_embeddings.weight": (32, SIZE),
        **{f"{name}.weight": (SIZE, SIZE) for name in (*dense, "pooler.dense")},
        **{f"{name}.bias": (SIZE,) for name in (*dense, "pooler.dense")},
        **{f"{name}.LayerNorm.{part}": (SIZE,) for name in norms for part in ("weight", "bias")},
    }
    weights = {name: random.normal(size=shape) for name, shape in shapes.items()}
    classes = list(config["id2label"].values())
    weights["classifier.weight"] = np.zeros((len(classes), SIZE))
    weights["classifier.bias"] = np.array([9.0 * (name == always) for name in classes])
    saved = {name: values.astype(dtype) for name, values in weights.items()}
    save_file(saved, folder / "model.safetensors")
    return folder


class Hub(StandIn):
    """Serves one folder as every model, at any revision."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder

    @property
    def env(self):
        return {"HF_ENDPOINT": self.url, "HF_HUB_OFFLINE": "0", "HF_HUB_DISABLE_XET": "1"}

    def respond(self, request):
        revision, _, name = request.path.partition("/resolve/")[2].partition("/")
        if not (file := self.folder / name).is_file():
            return Reply("Not found", 404)
        content = file.read_bytes()
        headers = {
            "ETag": f'"{hashlib.sha256(content).hexdigest()}"',
            "X-Repo-Commit": revision if len(revision) == len(COMMIT) else COMMIT,
        }
        return Reply(content, headers=headers)
