"""A beacon's configuration."""


def list_to_dict(config):
    return {key: value for item in config for key, value in item.items()}


def remove_hidden_options(config, whitelist):
    return [item for item in config if not any(key.startswith("_") and key not in whitelist for key in item)]
