/* The baseline of the analyzer's benchmark: `scan TRACE` reads every value of every event with
 * SQLite and does nothing with them. */
#include <sqlite3.h>
#include <stdio.h>

static const char *const queries[] = {
    "SELECT * FROM call",         "SELECT * FROM gpu_op",  "SELECT * FROM time_range",
    "SELECT * FROM memory_event", "SELECT * FROM reading",
};

int main(int argc, char **argv)
{
    sqlite3 *db;
    if (argc != 2 || sqlite3_open_v2(argv[1], &db, SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX,
                                     NULL) != SQLITE_OK)
        return 2;
    unsigned long long sum = 0;
    for (size_t i = 0; i < sizeof queries / sizeof *queries; i++) {
        sqlite3_stmt *statement;
        if (sqlite3_prepare_v2(db, queries[i], -1, &statement, NULL) != SQLITE_OK)
            return 1;
        int columns = sqlite3_column_count(statement);
        while (sqlite3_step(statement) == SQLITE_ROW)
            for (int column = 0; column < columns; column++)
                sum += (unsigned long long)sqlite3_column_int64(statement, column);
        sqlite3_finalize(statement);
    }
    printf("%llu\n", sum);
    return sqlite3_close(db);
}
