/* The parts of the page. The functions add sheets to the page's current scope, from a
 * profile whose phases are collapsed. */
#pragma once

#include "collector/analysis/usage.h"
#include "collector/profile/profile.h"
#include "lib/text/short_names.h"
#include "tools/phprof/html/sheet.h"

enum { MOST_SCOPES = 1 + 16 };

struct comparison;

/* The markup, styles and script, which come before any data. */
extern const char page_template[] __attribute__((visibility("hidden")));

/* Once for the page. */
void page_add_figures(struct page *page);
void page_add_sites(struct page *page, const struct profile *profile);
/* Chooses the phases that the page can be restricted to, and names them in `scopes` from 1 on. */
void page_add_phases(struct page *page, struct profile *profile, const char *scopes[MOST_SCOPES]);

/* Once for each scope. `phase` is the scope's, or NULL. `listed` is what --function chose. */
void page_add_summary(struct page *page, struct profile *profile, const char *phase);
void page_add_functions(struct page *page, struct profile *profile, const bool *listed);
void page_add_contexts(struct page *page, const struct profile *profile);
void page_add_values(struct page *page, struct profile *profile);
void page_add_threads(struct page *page, struct profile *profile);
void page_add_processes(struct page *page, struct profile *profile);
void page_add_intervals(struct page *page, struct profile *profile, const bool *listed);
void page_add_comparison(struct page *page, const struct comparison *comparison);
void page_add_timeline(struct page *page, const struct profile *profile);

/* The names of a sheet's rows, in order. Empty when zeroed. */
struct sheet_names {
    ARRAY(struct short_name) list;
};

void sheet_names_add(struct sheet_names *names, const char *name);
/* Once all are there: adds the row's "name" and its label "short_name", which is empty if the name
 * fits. Different names get different labels. The last row frees them. */
void sheet_name(struct sheet *sheet, struct sheet_names *names);

void sheet_figures(struct sheet *sheet, const struct function *function);
/* A whole row of a sheet that summary.js shows as notices. `command` may be empty. */
void sheet_notice(struct sheet *sheet, bool warning, const char *text, const char *command);
/* The rows of a sheet that subtotals.js shows: the busiest functions of one of `owner_count`
 * threads or processes. */
void sheet_busiest(struct sheet *sheet, struct profile *profile, const struct measure *measure,
                   uint32_t owner, size_t owner_count, const struct subtotal_sums *sums);
