"""What an engineer would otherwise ask a terminal: parameters, logs, interfaces, why a topic is silent."""
