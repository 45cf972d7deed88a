"""Operations on a whole workspace: opening, migration, backup, restore, integrity checks and erasure."""
