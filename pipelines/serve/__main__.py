from pipelines.serve.command import main

main()
