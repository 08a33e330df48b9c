// A file with one component, registered so that all of its code is generated.

#include "visits.hpp"

void add_visits(runnel::Project& project) { project.source<examples::Visits>("visits"); }
