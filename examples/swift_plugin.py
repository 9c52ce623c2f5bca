"""For ms-swift's --external_plugins. The import registers rewardd_accuracy, rewardd_format and rewardd_countdown."""

from trainer_client.swift import register

register("length_cosine", "cosine:max_len=100")  # any spec, under a name of your own
