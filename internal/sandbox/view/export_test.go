package view

// AwaitSurvey stands in for a command that runs longer than the survey takes.
func AwaitSurvey(v *View) { <-v.survey.done }
