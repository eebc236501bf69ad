-- A team's own streams, and the chairman's answers to what was put to him. No role's login writes either.
INSERT INTO writers VALUES ('team', 'kingclaw_ceo', '{team}'), ('proposal', 'kingclaw_ceo', '{proposal}');
