/* The parts of the page. The functions add sheets to the page's current scope, from a
 * profile whose phases are collapsed. */
#pragma once

#include "collector/profile/profile.h"
#include "tools/phprof/html/sheet.h"

enum { MOST_SCOPES = 1 + 16 };

struct comparison;

/* The markup, styles and script, which come before any data. */
extern const char page_template[] __attribute__((visibility("hidden")));

/* Once for the page. */
void page_add_figures(struct page *page);
void page_add_sites(struct page *page, const struct profile *profile);
void page_add_comparison(struct page *page, const struct comparison *comparison);
/* Chooses the phases that the page can be restricted to, and names them in `scopes` from 1 on. */
void page_add_phases(struct page *page, struct profile *profile, const char *scopes[MOST_SCOPES]);

/* Once for each scope. `phase` is the scope's, or NULL. `listed` is what --function chose. */
void page_add_summary(struct page *page, struct profile *profile, const char *phase);
void page_add_functions(struct page *page, struct profile *profile, const bool *listed);
void page_add_contexts(struct page *page, const struct profile *profile);
void page_add_threads(struct page *page, struct profile *profile);
void page_add_processes(struct page *page, struct profile *profile);
void page_add_intervals(struct page *page, struct profile *profile, const bool *listed);
void page_add_timeline(struct page *page, const struct profile *profile);

/* Columns that several sheets have. A label is a function's name, shortened where it is long.
 * sheet_function_name adds "name" and its label "short_name", which is empty if the name fits. */
void sheet_label(struct sheet *sheet, const char *column, const char *name);
void sheet_function_name(struct sheet *sheet, const char *name);
void sheet_figures(struct sheet *sheet, const struct function *function);
/* A whole row of a sheet that summary.js shows as notices. `command` may be empty. */
void sheet_notice(struct sheet *sheet, bool warning, const char *text, const char *command);
