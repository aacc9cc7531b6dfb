package typeahead

import "golang.org/x/sys/windows"

func flush(fd int) error { return windows.FlushConsoleInputBuffer(windows.Handle(fd)) }
