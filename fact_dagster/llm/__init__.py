"""Language models for the steps: providers, clients and prompts."""
