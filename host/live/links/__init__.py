"""The transports, which hand what arrives to the intake: UDP, serial, HTTP, TCP and MQTT."""
