# The ESP-IDF component. It has no code of its own: project_include.cmake does its work.
idf_component_register()
