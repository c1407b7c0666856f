# Turns the CREATE TABLE statements of the schemas into C: with part=h the row types, with part=c
# their descriptions (see table.h) and the text of each schema.

function flush_table(    i, timed) {
    timed = names[1] == "id" && (names[2] == "start_ns" || names[2] == "time_ns")
    if (part == "h") {
        print "typedef struct {"
        for (i = 1; i <= count; i++)
            print "    " c_type[types[i]] names[i] ";"
        print "} gt_" table "_row;"
        print "extern const gt_" table "_row gt_" table "_blank;"
        print "extern const gt_table gt_" table "_table;\n"
        return
    }
    print "const gt_" table "_row gt_" table "_blank = {"
    for (i = 1; i <= count; i++)
        print "    " (types[i] == "OPTIONAL" ? "GT_NONE" : types[i] == "BLOB" ? "{0}" : "0") ","
    print "};\nstatic const gt_column " table "_columns[] = {"
    for (i = 1; i <= count; i++)
        printf "    {\"%s\", GT_COLUMN_%s, offsetof(gt_%s_row, %s), %d, %d},\n", names[i],
               types[i], table, names[i], names[i] ~ /_ns$/, column_since[i]
    printf "};\nconst gt_table gt_%s_table = {\"%s\", %s_columns, %d, sizeof(gt_%s_row), ", table,
           table, table, count, table
    printf "&gt_%s_blank, %d, %d, %d, %d};\n\n", table, tables++, names[1] == "id", timed,
           table_since
    listed[schema] = listed[schema] "&gt_" table "_table, "
    if (schema != "trace")
        derived_tables = derived_tables "&gt_" table "_table, "
}

BEGIN {
    c_type["NUMBER"] = c_type["OPTIONAL"] = c_type["REFERENCE"] = "int64_t "
    c_type["TEXT"] = "const char *"
    c_type["BLOB"] = "gt_blob "
    print "/* Generated from the SQL schemas by rows.awk. */"
    if (part == "h")
        print "#ifndef GT_ROWS_H\n#define GT_ROWS_H\n#include \"store/table.h\"\n"
    else
        print "#include \"rows.h\"\n"
}

FNR == 1 {
    schema = FILENAME
    sub(/.*\//, "", schema)
    sub(/\.sql$/, "", schema)
    if (schema != "trace")
        derived_sql = derived_sql "gt_" schema "_sql, "
}

{
    line = $0
    gsub(/"/, "\\\\042", line)
    text[schema] = text[schema] "    \"" line "\\n\"\n"
    since = match($0, /--.*since format [0-9]+/) ? $0 : ""
    sub(/.*since format /, "", since)
    sub(/--.*/, "")
}

/^PRAGMA user_version/ { version = $4 }
/^CREATE TABLE/ { table = $3; table_since = since; count = 0; next }
table != "" && /^\)/ { flush_table(); table = ""; next }
table != "" && $2 ~ /^(INTEGER|TEXT|BLOB)/ {
    names[++count] = $1
    column_since[count] = since
    if ($2 ~ /^TEXT/) types[count] = "TEXT"
    else if ($2 ~ /^BLOB/) types[count] = "BLOB"
    else if (/REFERENCES|PRIMARY KEY/) types[count] = "REFERENCE"
    else types[count] = /NOT NULL/ ? "NUMBER" : "OPTIONAL"
}

END {
    for (schema in text) {
        if (part == "h") {
            print "extern const char gt_" schema "_sql[];"
            print "extern const gt_table *const gt_" schema "_tables[]; /* ends with NULL */"
        } else {
            print "const char gt_" schema "_sql[] =\n" text[schema] ";"
            print "const gt_table *const gt_" schema "_tables[] = {" listed[schema] "NULL};"
        }
    }
    if (part == "h") {
        print "extern const int gt_format_version; /* the user_version of trace.sql */"
        print "/* Those of every schema but the trace's own; both end with NULL. */"
        print "extern const char *const gt_derived_sql[];"
        print "extern const gt_table *const gt_derived_tables[];\n#endif"
    } else {
        printf "const int gt_format_version = %d;\n", version
        print "const char *const gt_derived_sql[] = {" derived_sql "NULL};"
        print "const gt_table *const gt_derived_tables[] = {" derived_tables "NULL};"
    }
}
