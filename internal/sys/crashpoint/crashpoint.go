// Package crashpoint marks each step at which Drawbridge changes the disk, so
// that tests can kill the process or fail the write at every one of them.
package crashpoint

// Hook is called at each step. Only tests set it.
var Hook func(step string) error

// Do runs one step, unless the hook fails it first.
func Do(step string, run func() error) error {
	if Hook != nil {
		if err := Hook(step); err != nil {
			return err
		}
	}
	return run()
}
