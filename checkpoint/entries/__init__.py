"""What is recorded to last: decisions, open questions, facts, skills and rules. One record, with one life."""
