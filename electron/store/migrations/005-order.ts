/** Orders marks and rules by the policy's counter, since a clock can step back, and keeps more of what was refused. */
export const order = `
-- The value of policy_revision when the row was last made.
ALTER TABLE rules ADD COLUMN revision INTEGER NOT NULL DEFAULT 0;
ALTER TABLE marks ADD COLUMN revision INTEGER NOT NULL DEFAULT 0;
UPDATE policy_revision SET revision = revision + 1;
UPDATE marks SET revision = (SELECT revision FROM policy_revision);

-- What tells the marked folder from any other after a move, or the version of a shared file.
ALTER TABLE marks ADD COLUMN identity TEXT;

-- JSON: the request, so that the digest can offer what its card would have.
ALTER TABLE refusals ADD COLUMN request TEXT;

-- Requests that needed a person and got no answer.
ALTER TABLE runs ADD COLUMN refused INTEGER NOT NULL DEFAULT 0;
UPDATE runs SET refused = (SELECT coalesce(sum(count), 0) FROM refusals WHERE refusals.box = runs.box);
`;
