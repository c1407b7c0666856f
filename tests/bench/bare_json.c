/* The floor for importing JSON: `bare_json FILE` has YAJL parse it, and keeps nothing. */
#include <stdbool.h>
#include <stdio.h>
#include <yajl_parse.h>

int main(int argc, char **argv)
{
    static unsigned char block[1 << 17];
    FILE *file = argc == 2 ? fopen(argv[1], "rbe") : NULL;
    if (file == NULL) {
        fputs("usage: bare_json FILE\n", stderr);
        return 2;
    }
    yajl_handle parser = yajl_alloc(NULL, NULL, NULL);
    bool ok = true;
    for (size_t length; ok && (length = fread(block, 1, sizeof block, file)) > 0;)
        ok = yajl_parse(parser, block, length) == yajl_status_ok;
    ok = ok && yajl_complete_parse(parser) == yajl_status_ok;
    yajl_free(parser);
    fclose(file);
    return ok ? 0 : 1;
}
