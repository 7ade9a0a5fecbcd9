"""The one kind of run that every learner shares: options, folder, progress and error reporting. None of it needs torch.

def train(config: Config) -> dict[str, Any]:
    with open_run("reinforce", "Path", config, free=["max_n"]) as run, Display(config.quiet) as display:
        state = run.load_checkpoint()  # None at the start
        ...
        display.status(lesson=n, success=rate)
        run.log(update, {"loss": loss})
        run.save_checkpoint(state)
        ...
        run.save_weights(arrays, description)
        return run.save_summary(summary)

if __name__ == "__main__":
    command.main(Config, train)
"""
