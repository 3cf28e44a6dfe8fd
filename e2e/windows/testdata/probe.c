// probe line ...   prints its command line
// probe oem        prints "café" in code page 437
// probe wait FILE  writes FILE, and ends once that is gone
#include <stdio.h>
#include <string.h>
#include <windows.h>

int main(int argc, char **argv) {
	if (argc > 2 && !strcmp(argv[1], "wait")) {
		FILE *file = fopen(argv[2], "w");
		fputs("waiting\n", file);
		fclose(file);
		while (GetFileAttributesA(argv[2]) != INVALID_FILE_ATTRIBUTES)
			Sleep(50);
		puts("released");
	} else {
		puts(argc > 1 && !strcmp(argv[1], "oem") ? "caf\x82" : GetCommandLineA());
	}
	return 0;
}
