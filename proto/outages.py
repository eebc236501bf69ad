"""The kinds of problem that work waits out. A model's have its host as their subject."""

MODEL_DOWN, MODEL_LIMITED, MEMORY_DOWN = "model_down", "model_limited", "memory_down"
MODEL_CREDIT, MODEL_KEY = NEED_HIM = ("model_credit", "model_key")  # these do not pass by themselves
KINDS = (MODEL_DOWN, MODEL_LIMITED, MEMORY_DOWN, *NEED_HIM)

MEMORY = "memory"  # the subject of its outage
