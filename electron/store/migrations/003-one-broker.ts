/** A state folder has one broker, so a box has no owner. */
export const oneBroker = 'ALTER TABLE boxes DROP COLUMN owner;';
