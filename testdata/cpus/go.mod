module cpus

go 1.26
