"""The quickstart, with TRL's way of scoring logged beside it, so that the policy's towers meet a real deadline."""

import json

import quickstart

from trainer_client import reward

trainer = quickstart.trainer([reward("accuracy:style=trl,timeout=0.25,name=as_trl")])
trainer.train()
print("RESULT", json.dumps(trainer.state.log_history[:-1]))
