"""A small GPT-2 with random weights, under `generate` or under `Trainer`."""

import sys

import small
import torch
import transformers

config = transformers.GPT2Config(n_layer=2, n_embd=256, n_head=4, vocab_size=2000,
                                 bos_token_id=None, eos_token_id=None)
network = transformers.GPT2LMHeadModel(config).cuda()
tokens = torch.randint(2000, (8 * small.STEPS, 32))
if sys.argv[1] == "generate":
    made = network.eval().generate(tokens[:2].cuda(), max_new_tokens=40, do_sample=True,
                                   pad_token_id=0)
    print("result:", made.sum().item())
else:
    torch.use_deterministic_algorithms(True)
    settings = transformers.TrainingArguments("out", num_train_epochs=1, report_to=[],
                                              save_strategy="no")
    rows = [{"input_ids": row, "labels": row} for row in tokens]
    outcome = transformers.Trainer(network, settings, train_dataset=rows).train()
    print("\nresult:", outcome.training_loss)
