#include "cli/loader.h"

#include "cli/data.h"
#include "loader/loader.h"

bool check_loader_options(struct cli *cli)
{
    struct image_range range;

    if (has_option(&cli->args, OPT_LABELS) && !has_option(&cli->args, OPT_LOADER))
        return bad_usage(&cli->err, "--labels needs --loader");
    return take_image_range(cli, &range);
}

static bool take_labels(struct cli *cli, const struct module *module, name_vec *labels)
{
    const char *path = option_text(&cli->args, OPT_LABELS);

    return !path ||
           (labels_read(path, &cli->args.arena, labels, &cli->err) &&
            (labels_fit(labels, module->main, &cli->err) || with_context(&cli->err, "%s", path)));
}

static bool stage_loader(struct cli *cli, struct conversion *c, const char *folder)
{
    name_vec labels = {0};
    struct loader_request request = {.pass = &c->pass,
                                     .is_layers = c->kind == TO_LAYERS,
                                     .backends = c->backends,
                                     .labels = &labels};
    bool ok = take_image_range(cli, &request.range) && take_labels(cli, c->pass.module, &labels) &&
              loader_stage(c->staging, folder, &request, &cli->err);

    if (ok && !has_option(&cli->args, OPT_IMAGE_RANGE) && loader_scales_pixels(&request))
        add_note(&cli->diagnostics, NULL,
                 "the loader scales pixels to 0..1; if the model wants another range, pass "
                 "--image-range");
    vec_free(&labels);
    return ok;
}

bool publish_with_loader(struct cli *cli, struct conversion *c)
{
    const char *folder = cli->args.operands.items[1];

    if (has_option(&cli->args, OPT_LOADER))
        return stage_loader(cli, c, folder) && staging_publish(c->staging, &cli->err);
    if (!staging_publish(c->staging, &cli->err))
        return false;
    loader_remove(folder, &cli->diagnostics);
    return true;
}

void describe_loader(struct cli *cli)
{
    if (has_option(&cli->args, OPT_LOADER))
        say(cli, "Loader    import model.mjs, or serve %s over HTTP and open index.html",
            cli->args.operands.items[1]);
}
