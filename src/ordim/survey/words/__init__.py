"""What a text means: numbers, questions, and answers in words with their order."""
