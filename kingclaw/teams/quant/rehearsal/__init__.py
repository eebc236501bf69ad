"""What the rehearsal model says for the quant roles. The words are stand-ins; the tools are real."""
