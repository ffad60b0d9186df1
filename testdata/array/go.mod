module example.com/array

go 1.26
