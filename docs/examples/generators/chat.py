"""A chat in the terminal. Usage: python chat.py FOLDER [VARIANT]"""

import sys
from pathlib import Path

from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream

import eddyc

# The turns of SmolLM2 and Qwen. The folder's chat template shows those of another model.
TURN = "<|im_start|>user\n{}<|im_end|>\n<|im_start|>assistant\n"

folder = Path(sys.argv[1])
tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
chat = eddyc.compile(folder, variant=sys.argv[2:]).stream()

separator = ""
for line in sys.stdin:
    prompt = tokenizer.encode(separator + TURN.format(line.strip())).ids
    text = DecodeStream(skip_special_tokens=True)
    for token in chat.generate(prompt, resume=True, max_new_tokens=200):
        print(text.step(tokenizer, token) or "", end="", flush=True)
    print()
    separator = "\n"
